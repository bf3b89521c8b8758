protocol = declare_dependency(
  link_with: static_library(
    'protocol',
    files('channel.c', 'error.c', 'jobid.c', 'messages.c', 'program.c', 'shape.c', 'state.c'),
    include_directories: root,
    dependencies: [glib, hwloc],
  ),
  include_directories: root,
  dependencies: [glib, hwloc],
)
