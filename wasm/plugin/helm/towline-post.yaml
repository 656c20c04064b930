# Helm 4.2 cannot pass manifests to a post-renderer in WebAssembly, so this one runs the command of towline-cli.
apiVersion: v1
name: towline-post
version: VERSION
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: helm
      args: [towline, --for-helm, post-render]
