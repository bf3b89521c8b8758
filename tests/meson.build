# Unit tests. Each is unit/NAME.c, with the dependencies that it needs.
unit_tests = {
  'census': [common],
  'dependency': [options],
  'directives': [options],
  'jobid': [protocol],
  'options': [options],
  'script': [options],
  'shape': [protocol],
  'spec': [options],
  'values': [options],
}

foreach name, dependencies : unit_tests
  test(
    name,
    executable('test-' + name, 'unit' / name + '.c', dependencies: dependencies),
    env: {'G_TEST_SRCDIR': meson.project_source_root()},
  )
endforeach

subdir('bench')
subdir('fuzz')
