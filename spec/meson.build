spec_needs = [base_dep, dependency('yaml-0.1'), dependency('yajl'), dependency('libseccomp')]
spec_generated = []
subdir('presets')
spec_lib = static_library('spec',
  run_command(list_sources, 'doc', 'policy', 'env', 'convert', 'rules', 'oci', 'files', 'image', 'seccomp', 'compile',
    check: true).stdout().split(),
  spec_generated, dependencies: spec_needs)
spec_dep = declare_dependency(link_with: spec_lib, dependencies: spec_needs)
subdir('idna')
