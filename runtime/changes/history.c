#include "runtime/changes/history.h"

#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/process.h"

enum {
	BLOB_MAX = 32 << 20
};

void history_end(struct history *history)
{
	if (!history->stream)
		return;
	fclose(history->stream);
	history->stream = NULL;
	kill(history->helper, SIGKILL);
	process_wait(history->helper);
}

int history_begin(struct history *history, const char *mode, const struct strlist *lines, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *text = strlist_join(&arena, lines, "\n");
	auto_fd int input = file_in_memory((struct bytes){ text, strlen(text) });
	struct strlist argv = { 0 };
	int ends[2];

	history_end(history);
	if (input < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, input < 0 ? -input : errno, "read the history in %s", history->objects);
	auto_fd int ours = ends[0], theirs = ends[1];

	strlist_add_all(&arena, &argv, (const char *[]){ history->program, mode, history->objects, NULL });
	strlist_extend(&arena, &argv, &history->names);
	TRY(history->helper =
		    process_spawn(argv.items, argv.items + argv.len, (int[]){ input, theirs, -1 }, 3, err));
	history->stream = fdopen(fd_take(&ours), "r");
	return 0;
}

/* A record is a mode and an id in fixed widths, and a name that ends in a NUL. */
bool history_next(struct arena *arena, struct history *history, struct known_file *file)
{
	auto_free char *name = NULL;
	size_t size = 0;
	uint32_t mode;

	*file = (struct known_file){ .stored = true };
	if (!history->stream || fread(&mode, sizeof(mode), 1, history->stream) != 1 ||
	    fread(file->id.bytes, GIT_SHA1_LEN, 1, history->stream) != 1 ||
	    getdelim(&name, &size, '\0', history->stream) < 1) {
		history_end(history);
		return false;
	}
	file->mode = mode;
	file->name = arena_strdup(arena, name);
	return true;
}

struct bytes history_blob(struct arena *arena, const struct history *history, struct git_id id)
{
	struct history own = { history->program, history->objects };
	const char *line = git_id_text(arena, id, GIT_SHA1_LEN);
	struct bytes content = { 0 };
	struct err unused;
	bool whole = history_begin(&own, "blob", &(struct strlist){ &line, 1 }, &unused) == 0 && own.stream &&
		     file_read_fd(arena, fileno(own.stream), line, BLOB_MAX, &content, &unused) == 0 &&
		     memcmp(git_blob_id(GIT_SHA1_LEN, content).bytes, id.bytes, sizeof(id.bytes)) == 0;

	history_end(&own);
	return whole ? content : (struct bytes){ 0 };
}
