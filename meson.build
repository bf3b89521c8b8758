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
  '-Wno-missing-field-initializers', # rows of tables leave out what does not apply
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

# The daemon's folder has no file of its own, since a build folder of that name would take the program's place.
fuse = dependency('fuse3', version: '>= 3.10')

# All of the model but its link to a backend, which the unit tests replace.
model_parts = declare_dependency(
  link_with: static_library(
    'model',
    files(
      'jobfs/base/alarm.c',
      'jobfs/base/config.c',
      'jobfs/base/done.c',
      'jobfs/base/identity.c',
      'jobfs/base/offload.c',
      'jobfs/base/text.c',
      'jobfs/model/after.c',
      'jobfs/model/block.c',
      'jobfs/model/boot.c',
      'jobfs/model/change.c',
      'jobfs/model/command.c',
      'jobfs/model/control.c',
      'jobfs/model/expiry.c',
      'jobfs/model/gate.c',
      'jobfs/model/group.c',
      'jobfs/model/history.c',
      'jobfs/model/image.c',
      'jobfs/model/intake.c',
      'jobfs/model/job.c',
      'jobfs/model/merge.c',
      'jobfs/model/model.c',
      'jobfs/model/names.c',
      'jobfs/model/node.c',
      'jobfs/model/parts.c',
      'jobfs/model/poll.c',
      'jobfs/model/retry.c',
      'jobfs/model/roll.c',
      'jobfs/model/set.c',
      'jobfs/model/steps.c',
      'jobfs/model/subject.c',
      'jobfs/model/submit.c',
      'jobfs/model/user.c',
      'jobfs/model/verb.c',
      'jobfs/model/wait.c',
      'jobfs/store/database.c',
      'jobfs/store/lock.c',
      'jobfs/store/rows.c',
      'jobfs/store/schema.c',
      'jobfs/store/store.c',
    ),
    c_args: '-DJOBFS_IMAGES="@0@"'.format(get_option('prefix') / get_option('sysconfdir') / 'jobfs/images'),
    dependencies: [options, gio, sqlite],
  ),
  dependencies: [options, gio, sqlite],
)

programs += {
  'jobfs': {
    'sources': files(
      'jobfs/base/process.c',
      'jobfs/base/service.c',
      'jobfs/fuse/files.c',
      'jobfs/fuse/operations.c',
      'jobfs/fuse/request.c',
      'jobfs/fuse/session.c',
      'jobfs/link/link.c',
      'jobfs/main.c',
      'jobfs/notify/feed.c',
      'jobfs/notify/replay.c',
      'jobfs/tree/access.c',
      'jobfs/tree/block.c',
      'jobfs/tree/call.c',
      'jobfs/tree/control.c',
      'jobfs/tree/draft.c',
      'jobfs/tree/facts.c',
      'jobfs/tree/fresh.c',
      'jobfs/tree/grid.c',
      'jobfs/tree/handle.c',
      'jobfs/tree/job.c',
      'jobfs/tree/names.c',
      'jobfs/tree/node.c',
      'jobfs/tree/output.c',
      'jobfs/tree/place.c',
      'jobfs/tree/queue.c',
      'jobfs/tree/set.c',
      'jobfs/tree/setting.c',
      'jobfs/tree/sheet.c',
      'jobfs/tree/stream.c',
      'jobfs/tree/top.c',
      'jobfs/tree/topology.c',
      'jobfs/tree/user.c',
      'jobfs/tree/value.c',
      'jobfs/tree/walk.c',
      'jobfs/tree/writer.c',
    ),
    'dependencies': [model_parts, fuse],
  },
  'jobfs-follow': {'sources': files('jobfs/follow/main.c')},
  'jobfs-notifier': {'sources': files('jobfs/notify/mount.c', 'jobfs/notify/notifier.c')},
}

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
