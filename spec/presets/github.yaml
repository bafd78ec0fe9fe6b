# git over https and the gh command, on github.com.
version: 1
network:
  allow:
    - github.com:443
    - api.github.com:443
    - codeload.github.com:443
    - uploads.github.com:443
    - "*.githubusercontent.com:443"
credentials:
  - env: GH_TOKEN
    hosts: &hosts
      - github.com:443
      - api.github.com:443
      - uploads.github.com:443
      - raw.githubusercontent.com:443
    git_user: x-access-token
    optional: true
  - {env: GITHUB_TOKEN, hosts: *hosts, git_user: x-access-token, optional: true}
  - {env: GITHUB_PERSONAL_ACCESS_TOKEN, hosts: *hosts, git_user: x-access-token, optional: true}
