# libFuzzer targets, which `tests/fuzz/run` builds with clang. Other builds only compile them, to keep them alive.
fuzz_targets = {
  'commands': [model_parts],
  'lsf': [lsf_parts],
  'messages': [common],
  'options': [options],
}

foreach name, dependencies : fuzz_targets
  if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz-' + name, name + '.c', dependencies: dependencies, link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz-' + name, name + '.c', dependencies: dependencies)
  endif
endforeach
