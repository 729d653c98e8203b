# The protocol reaches the system only through capture.h and inferior.h, which the fuzzer replaces.
gdb_protocol_needs = [output_dep, symbols_dep]
gdb_protocol_lib = static_library(
  'traza-gdb-protocol',
  files(
    'browsing.c',
    'condition.c',
    'files.c',
    'frames.c',
    'link.c',
    'monitor.c',
    'plan.c',
    'program.c',
    'resolve.c',
    'run.c',
    'server.c',
    'tracepoint.c',
    'tracing.c',
  ),
  dependencies: gdb_protocol_needs,
)
gdb_protocol_dep = declare_dependency(link_with: gdb_protocol_lib, dependencies: gdb_protocol_needs)

gdb_needs = [control_dep, gdb_protocol_dep, record_dep]
gdb_lib = static_library(
  'traza-gdb',
  files('capture.c', 'inferior.c'),
  dependencies: gdb_needs,
)
gdb_dep = declare_dependency(link_with: gdb_lib, dependencies: gdb_needs)
