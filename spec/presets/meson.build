preset_files = files('claude.yaml', 'codex.yaml', 'gemini.yaml', 'github.yaml', 'gitlab.yaml', 'mcp-server.yaml',
  'opencode.yaml', 'strict.yaml')
spec_generated += custom_target('presets', input: preset_files, output: 'presets.c', capture: true,
  command: [find_program('embed.sh'), '@INPUT@'])
install_data(preset_files, install_dir: get_option('datadir') / 'hedgerow' / 'presets')
