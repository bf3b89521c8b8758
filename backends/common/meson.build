common = declare_dependency(
  link_with: static_library('common', files('census.c', 'command.c', 'serve.c', 'tag.c', 'tasks.c'), dependencies: protocol),
  dependencies: protocol,
)
