//! Runs the pages about registries and images.

use towline_testkit::{Registry, in_sandbox};

use super::page::Page;
use super::shell::Shell;
use super::{assert_contains, fixtures};

#[test]
#[ignore = "needs sandbox, helm, registry"]
fn registries_page_works() {
    in_sandbox(|| {
        let (shell, _registry) = (Shell::new(), Registry::named(&["registry.example.com"]));
        fixtures::chart(&shell, "app");
        shell.ok("helm package app");
        let mut page = Page::open("docs/registries.md", &shell);
        assert_contains(&page.run("towline push"), "registry.example.com/charts/app:1.2.3");
        shell.ok("mv app-1.2.3.tgz pushed.tgz");
        page.run("towline pull");
        shell.ok("cmp app-1.2.3.tgz pushed.tgz");
        assert_contains(&page.run("helm template"), fixtures::IMAGE);
        shell.workspace.write("password.txt", "open-sesame");
        page.run("registry logout");
    });
}
