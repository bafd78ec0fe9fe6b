base_sources = files(
  'arena.c', 'child.c', 'dir.c', 'err.c', 'event.c', 'fd.c', 'file.c', 'idmap.c', 'inroot.c', 'mountinfo.c', 'msg.c',
  'path.c', 'process.c', 'text.c', 'units.c', 'unix.c', 'user.c', 'vec.c',
)

base_lib = static_library('base', base_sources, include_directories: top)
base_dep = declare_dependency(link_with: base_lib, include_directories: top)
