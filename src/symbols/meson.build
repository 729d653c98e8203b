libelf = dependency('libelf')
# Only its headers: libdw.c loads it when it is needed.
libdw = [
  dependency('libdw').partial_dependency(compile_args: true, includes: true),
  dependency('dl'),
  threads,
]
libiberty = cc.find_library('iberty') # for its demanglers
symbols_needs = [base_dep, pool_dep, ctf_dep, libdw, libelf, libiberty]
triplet = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
multiarch_folders = triplet == '' ? '' : '/lib/@0@:/usr/lib/@0@:'.format(triplet)
symbols_lib = static_library(
  'traza-symbols',
  files(
    'binary.c',
    'debug.c',
    'debuglink.c',
    'image.c',
    'libdw.c',
    'libraries.c',
    'lines.c',
    'machine.c',
    'operands.c',
    'parameters.c',
    'probes.c',
    'prototype.c',
    'providers.c',
    'saved.c',
    'sdt.c',
    'sites.c',
    'spelling.c',
    'symbols.c',
    'unwind.c',
    'variables.c',
  ),
  c_args: '-DMULTIARCH_FOLDERS="@0@"'.format(multiarch_folders),
  dependencies: [symbols_needs, standin_describe_dep],
)
symbols_dep = declare_dependency(link_with: symbols_lib, dependencies: symbols_needs)
