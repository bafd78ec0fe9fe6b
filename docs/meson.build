generate_man = find_program('man/generate.py')
foreach page, program : {'hedgerow.1': hedgerow, 'hedgerow-oci.1': hedgerow_oci, 'hedgerow-policy.5': hedgerow}
  custom_target(page, input: 'man' / page + '.in', output: page, capture: true,
    command: [generate_man, '@INPUT@', program, meson.project_version(), files('../spec/paths/builtin.c')],
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[1])
endforeach

install_subdir('.', install_dir: get_option('datadir') / 'doc' / 'hedgerow', strip_directory: true,
  exclude_directories: 'man', exclude_files: 'meson.build')
