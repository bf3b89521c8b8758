project(
  'jobfs',
  'c',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
program_dir = get_option('libexecdir') / 'jobfs'
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DJOBFS_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
  language: 'c',
)

root = include_directories('.')
glib = dependency('glib-2.0', version: '>= 2.68')
gio = dependency('gio-unix-2.0')
hwloc = dependency('hwloc', version: '>= 2.1')
sqlite = dependency('sqlite3', version: '>= 3.24')

# Each folder adds `name: {'sources': ..., 'dependencies': ...}`. The programs are built and installed
# side by side, which is how they find each other.
programs = {}
subdir('backends')
subdir('jobfs')

built = {}
foreach name, program : programs
  built += {
    name: executable(
      name,
      kwargs: program,
      include_directories: root,
      install: true,
      install_dir: program_dir,
    ),
  }
endforeach

subdir('mount-helpers')
subdir('docs')
if get_option('tests')
  subdir('tests')
endif
