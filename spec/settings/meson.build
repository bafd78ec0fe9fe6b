# Only hedgerow-settings has the filters, so the launcher does not load expat.
settings_needs = [spec_dep, dependency('expat'), cc.find_library('resolv')]
settings_lib = static_library('settings',
  'filter.c', 'git.c', 'gradle.c', 'judge.c', 'key.c', 'lines.c', 'maven.c', 'merge.c', 'named.c', 'node.c',
  'prose.c', 'scrub.c', 'ssh.c', 'toml.c', 'toml_tree.c', 'tree.c',
  dependencies: settings_needs)
settings_dep = declare_dependency(link_with: settings_lib, dependencies: settings_needs)
