options = declare_dependency(
  link_with: static_library(
    'options',
    files(
      'begin.c',
      'dependency.c',
      'directives.c',
      'gather.c',
      'options.c',
      'pattern.c',
      'reader.c',
      'script.c',
      'spec.c',
      'table.c',
      'values.c',
    ),
    dependencies: protocol,
  ),
  dependencies: protocol,
)
