/// An image reference, cut into its parts as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image<'a> {
    /// With the registry, where one is written.
    pub repository: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let (rest, digest) = reference
            .split_once('@')
            .map_or((reference, None), |(rest, digest)| (rest, Some(digest)));
        match rest.rsplit_once(':') {
            Some((repository, tag)) if !tag.contains('/') => {
                Self { repository, tag: Some(tag), digest }
            }
            _ => Self { repository: rest, tag: None, digest },
        }
    }

    /// The last part of the repository, without the architecture that per-platform images add.
    pub fn name(&self) -> &'a str {
        let name = self.repository.rsplit('/').next().unwrap_or_default();
        match name.rsplit_once('-') {
            Some((name, "amd64" | "arm64" | "arm" | "ppc64le" | "s390x")) => name,
            _ => name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_port_is_no_tag() {
        assert_eq!(Image::parse("mirror:5000/a/b").tag, None);
        let image = Image::parse("mirror:5000/a/b-arm64:v1@sha256:00");
        assert_eq!((image.name(), image.tag, image.digest), ("b", Some("v1"), Some("sha256:00")));
    }
}
