# These are linked into traza. src/cli makes a link to it for each of the commands.
ltt_commands = ['lttctl', 'ltt-armall', 'ltt-disarmall', 'lttv', 'lttv-gui']

ltt_filter_sources = files('expression.c')
ltt_sources = ltt_filter_sources + files(
  'census.c',
  'cmd_armall.c',
  'cmd_lttctl.c',
  'cmd_lttv.c',
  'commands.c',
  'control.c',
  'desk.c',
  'line.c',
  'mailbox.c',
  'markers.c',
  'relay.c',
  'settings.c',
  'textdump.c',
)
