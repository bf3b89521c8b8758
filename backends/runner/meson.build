runner = declare_dependency(
  link_with: static_library(
    'runner',
    files(
      'control.c',
      'detach.c',
      'gate.c',
      'journal.c',
      'life.c',
      'machine.c',
      'plan.c',
      'queue.c',
      'runner.c',
      'settle.c',
      'submit.c',
      'terms.c',
      'topology.c',
      'unit.c',
    ),
    dependencies: [common, options, supervisor],
  ),
  dependencies: [common, options, supervisor],
)
