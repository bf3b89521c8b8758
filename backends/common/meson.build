common = declare_dependency(
  link_with: static_library('common', files('census.c', 'serve.c', 'tasks.c'), dependencies: protocol),
  dependencies: protocol,
)
