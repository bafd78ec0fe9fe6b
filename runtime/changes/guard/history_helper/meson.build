executable('hedgerow-history', 'main.c', dependencies: [base_dep, dependency('libgit2')], install: true, install_dir: helper_dir)
