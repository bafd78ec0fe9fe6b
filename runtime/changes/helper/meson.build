executable('hedgerow-changes', 'accept.c', 'files.c', 'gains.c', 'host.c', 'ignored.c', 'job.c', 'libgit.c', 'main.c',
  'objects.c', 'page.c', 'refs.c', 'repository.c', 'settings.c', 'show.c', 'transfer.c', 'verbs.c',
  dependencies: [runtime_dep, dependency('libgit2')], install: true, install_dir: helper_dir)
