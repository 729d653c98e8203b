record_sources = files(
  'buffer.c',
  'classes.c',
  'child.c',
  'drain.c',
  'home.c',
  'losses.c',
  'mapping.c',
  'metadata.c',
  'output.c',
  'place.c',
  'recorder.c',
  'room.c',
  'runtime.c',
  'segments.c',
  'source.c',
  'streams.c',
  'surplus.c',
  'timebase.c',
)
record_needs = [base_dep, select_dep, pool_dep, threads]
record_lib = static_library('traza-record', record_sources, dependencies: record_needs)
record_dep = declare_dependency(link_with: record_lib, dependencies: record_needs)
