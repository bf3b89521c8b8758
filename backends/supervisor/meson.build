supervisor = declare_dependency(
  link_with: static_library(
    'supervisor',
    files('frames.c', 'host.c', 'launch.c', 'run.c', 'spawn.c', 'supervisor.c', 'tree.c'),
    dependencies: protocol,
  ),
  dependencies: protocol,
)
programs += {'jobfs-supervisor': {'sources': files('main.c'), 'dependencies': [supervisor]}}
