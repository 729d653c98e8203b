# What runs inside a traced program. It needs nothing but libc.
select_runtime_sources = files(
  'arithmetic.c',
  'bind.c',
  'glob.c',
  'interpret.c',
  'rules.c',
  'selector.c',
)
select_sources = select_runtime_sources + files(
  'audit.c',
  'lexer.c',
  'parser.c',
  'place.c',
  'selection.c',
)
select_lib = static_library(
  'traza-select',
  select_sources,
  dependencies: base_dep,
  pic: true,
  build_by_default: false,
)
select_dep = declare_dependency(link_with: select_lib, dependencies: base_dep)
