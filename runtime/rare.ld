/*
 * Code that a plain start does not run, kept apart. The kernel maps 64 KiB around each page that a process
 * touches, so mixed in, all of it would be mapped by each. A wrong entry here costs only that.
 */
SECTIONS
{
	.text.rare : {
		EXCLUDE_FILE(*_main.c.o *_run.c.o *_exec*.c.o) *cli_hedgerow_*(.text .text.*)
		*cli_format_*(.text .text.*)
		EXCLUDE_FILE(*_cgroup.c.o *_enter.c.o) */cgroup_*(.text .text.*)
		*/changes_snapshot_*(.text .text.*)
		*/container_recall*(.text .text.*)
		*/container_remember*(.text .text.*)
		*/container_pause*(.text .text.*)
		*/convert_*(.text .text.*)
		*/doc_yaml*(.text .text.*)
		*/image_*(.text .text.*)
		*/launch_image*(.text .text.*)
		*/launch_login*(.text .text.*)
		*/login_*(.text .text.*)
		*/store_*(.text .text.*)
		*/survey_image_*(.text .text.*)
		*/wire_*(.text .text.*)
		*libyaml.a:*(.text .text.*)
	}
}
INSERT AFTER .text;
