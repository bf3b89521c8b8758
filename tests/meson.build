# Unit tests. Each is unit/NAME.c, with the dependencies that it needs.
unit_tests = {
  'blocks': [model_parts],
  'census': [common],
  'dependency': [options],
  'directives': [options],
  'jobid': [protocol],
  'lsf': [lsf_parts],
  'options': [options],
  'schema': [model_parts],
  'script': [options],
  'shape': [protocol],
  'spec': [options],
  'states': [model_parts],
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
