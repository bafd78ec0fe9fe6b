project('hedgerow', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'])

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHEDGEROW_VERSION="@0@"'.format(meson.project_version()),
  '-DHELPER_DIR="../libexec/hedgerow"',
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wundef',
    '-Wwrite-strings', '-Wimplicit-fallthrough', '-Wpointer-arith', '-Wlogical-op', '-Wduplicated-cond',
    '-Wno-missing-field-initializers', '-Wno-format-truncation',
    '-fstack-protector-strong', '-fstack-clash-protection', '-fcf-protection=full',
    '-ftrivial-auto-var-init=zero', '-fno-strict-aliasing', '-fno-delete-null-pointer-checks',
    '-ffunction-sections', '-fdata-sections'),
  language: 'c')
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', '-Wl,--gc-sections', language: 'c')
# Fewer pages to load at each start. The loader reads this form from glibc 2.36.
if cc.compiles('#include <features.h>\n_Static_assert(__GLIBC_PREREQ(2, 36), "");', name: 'glibc 2.36')
  add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs'), language: 'c')
endif

# Most of our code runs once in a start, so its size costs more than its speed gains.
for_size = get_option('optimization') == '2' ? ['optimization=s'] : []

top = include_directories('.')
helper_dir = 'libexec' / 'hedgerow'

subdir('base')
subdir('spec')
subdir('netns')
subdir('rootfs-tools')
subdir('runtime')
subdir('tests')
subdir('docs')
subdir('packaging')
