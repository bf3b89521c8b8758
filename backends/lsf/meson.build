lsf_parts = declare_dependency(
  link_with: static_library(
    'lsf',
    files(
      'control.c',
      'delay.c',
      'depend.c',
      'directives.c',
      'flags.c',
      'load.c',
      'machine.c',
      'mark.c',
      'path.c',
      'query.c',
      'record.c',
      'report.c',
      'site.c',
      'submit.c',
      'tables.c',
      'wrapper.c',
    ),
    dependencies: [common, options],
  ),
  dependencies: [common, options],
)

programs += {'jobfs-lsf': {'sources': files('main.c'), 'dependencies': lsf_parts}}
