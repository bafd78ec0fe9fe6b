# git over https and the glab command, on gitlab.com.
version: 1
network:
  allow:
    - gitlab.com:443
credentials:
  - {env: GITLAB_TOKEN, hosts: ["gitlab.com:443"], optional: true}
