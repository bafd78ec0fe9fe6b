# git over https and the glab command, on gitlab.com.
version: 1
network:
  allow:
    - gitlab.com:443
credentials:
  - {env: GITLAB_TOKEN, hosts: &hosts ["gitlab.com:443"], git_user: oauth2, optional: true}
  - {env: GITLAB_ACCESS_TOKEN, hosts: *hosts, git_user: oauth2, optional: true}
  - {env: GITLAB_PERSONAL_ACCESS_TOKEN, hosts: *hosts, git_user: oauth2, optional: true}
  - {env: GL_TOKEN, hosts: *hosts, git_user: oauth2, optional: true}
