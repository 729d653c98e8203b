control_sources = files(
  'client.c',
  'json.c',
  'protocol.c',
  'registry.c',
  'server.c',
)
control_needs = [base_dep, dependency('json-c')]
control_lib = static_library('traza-control', control_sources, dependencies: control_needs)
control_dep = declare_dependency(link_with: control_lib, dependencies: control_needs)
