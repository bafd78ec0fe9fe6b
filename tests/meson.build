# Every test_NAME.c under unit/ and fuzz_NAME.c under fuzz/ is a program, linked with runtime_dep. One that needs more,
# such as a helper's code, names meson dependency variables in a comment of its own line:  /* links: intercept_dep */
# Without -Dtests=true a program is built only when named:  ninja -C build tests/test_NAME
cmocka = dependency('cmocka', required: get_option('tests'), disabler: true)
list_programs = [find_program('sh'), '-c', '''
  for file in $(find unit fuzz -name 'test_*.c' -o -name 'fuzz_*.c' | sort); do
    echo "$file" $(sed -n 's|^/[*] links: \(.*\) [*]/$|\1|p' "$file")
  done''']
replay = static_library('replay', 'fuzz/replay.c', dependencies: base_dep, build_by_default: false)
fuzz_main = (get_option('libfuzzer') ? declare_dependency(link_args: '-fsanitize=fuzzer')
                                     : declare_dependency(link_whole: replay))
fuzz_args = ['-include', meson.current_source_dir() / 'fuzz/fuzz.h']
source_root = '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())

foreach line : run_command(list_programs, check: true).stdout().strip().split('\n')
  if line == ''
    continue
  endif
  source = line.split()[0]
  suite = source.split('/')[0]
  name = source.split('/')[-1].split('.')[0]
  needs = []
  foreach word : line.split()
    needs += word == source ? [] : get_variable(word)
  endforeach
  program = executable(name, source, build_by_default: false,
    c_args: suite == 'fuzz' ? fuzz_args : source_root,
    dependencies: [needs, runtime_dep, suite == 'fuzz' ? fuzz_main : cmocka])
  if get_option('tests')
    test(name, program, suite: suite, timeout: 300,
      args: suite == 'fuzz' ? meson.current_source_dir() / 'fuzz/corpus' / name.substring(5) : [])
  endif
endforeach
