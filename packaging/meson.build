data_dir = get_option('datadir')

custom_target('policy.schema.json', output: 'policy.schema.json', command: [hedgerow, 'schema'], capture: true,
  install: true, install_dir: data_dir / 'hedgerow')

configure_file(input: 'apparmor.in', output: 'hedgerow', install_dir: data_dir / 'hedgerow' / 'apparmor',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')})

foreach program : ['hedgerow', 'hedgerow-oci']
  install_data('completions/hedgerow.bash', rename: program, install_dir: data_dir / 'bash-completion/completions')
  install_data('completions/hedgerow.fish', rename: program + '.fish',
    install_dir: data_dir / 'fish/vendor_completions.d')
endforeach
# Debian's zsh looks in site-functions only under /usr/local.
install_data('completions/hedgerow.zsh', rename: '_hedgerow', install_dir: data_dir / 'zsh' /
  (get_option('prefix') == '/usr' and import('fs').exists('/etc/debian_version') ? 'vendor-completions'
                                                                                 : 'site-functions'))

# A folder to put on PATH, for programs that call an engine by its name.
foreach name : ['docker', 'podman']
  install_symlink(name, install_dir: helper_dir / 'bin', pointing_to: '../../../bin/hedgerow')
endforeach

install_subdir('bakers', install_dir: data_dir / 'hedgerow' / 'bakers-runtime-hedgerow', strip_directory: true)
