/* Writes stored images as an archive or a folder. Each layer is read twice: its digest and size come first.
 */
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs-tools/unpack/ingest.h"
#include "rootfs-tools/unpack/output.h"
#include "rootfs-tools/unpack/pack.h"
#include "spec/doc/json.h"
#include "spec/image/changes.h"
#include "spec/image/layout.h"

struct part {
	struct blob_ref ref;
	const char *text; /* or else it is a layer: */
	const char *layer, *ids;
	bool framed;
};

struct saver {
	struct ingest *ingest;
	const struct layout *layout;
	struct saved_images images;
	VEC(struct part) parts;
};

struct open_layer {
	struct id_space space;
	struct producer producer;
};

static void close_layer(struct open_layer *layer)
{
	for (size_t i = 0; i < layer->producer.fd_count; i++)
		fd_close(&layer->producer.fds[i]);
}

static int replay(const struct producer *producer, int out, struct err *err)
{
	struct reach reach = { producer->fds[0] };

	TRY(confine(&reach, err));
	auto_file FILE *frame = fdopen(producer->fds[1], "r");

	return frame ? frame_replay(frame, reach.store, out, err) : err_set(err, errno, "read a frame");
}

static int open_layer(const struct ingest *ingest, const struct part *part, struct open_layer *layer)
{
	const char *path = path_join(ingest->arena, STORE_LAYERS, part->layer);
	struct producer *producer = &layer->producer;

	id_space_parse(part->ids, &layer->space);
	*producer = producer_of_layer(openat(ingest->store.dir, path, O_PATH | O_CLOEXEC), &layer->space);
	if (producer->fds[0] >= 0 && part->framed) {
		producer->write = replay;
		producer->fds[producer->fd_count++] =
			openat(ingest->store.dir, frame_of(ingest->arena, path), O_RDONLY | O_CLOEXEC);
	}
	return producer->fds[producer->fd_count - 1] < 0
		       ? err_set(ingest->err, errno, "open the layer %s", part->layer)
		       : 0;
}

static int measure(const struct ingest *ingest, struct part *part)
{
	__attribute__((cleanup(close_layer))) struct open_layer layer = { 0 };
	struct digest digest;

	TRY(open_layer(ingest, part, &layer));
	TRY(producer_measure(&layer.producer, &digest, &part->ref.size, ingest->err));
	part->ref.digest = arena_strdup(ingest->arena, digest.hex);
	return 0;
}

static struct blob_ref add_part(struct saver *saver, struct part part)
{
	const struct layout *layout = saver->layout;

	part.ref.path = arena_printf(saver->ingest->arena, "%s%s%s", layout->blob_path, part.ref.digest,
				     part.text ? layout->document_suffix : layout->layer_suffix);
	vec_each(other, &saver->parts)
		if (streq(other->ref.path, part.ref.path))
			return other->ref;
	vec_push(saver->ingest->arena, &saver->parts, part);
	return part.ref;
}

static int add_document(struct saver *saver, struct bytes text, struct blob_ref *ref)
{
	struct digest digest;

	TRY(sha256_bytes(text, &digest, saver->ingest->err));
	*ref = add_part(saver,
			(struct part){ { NULL, arena_strdup(saver->ingest->arena, digest.hex), text.len },
				       text.data });
	return 0;
}

/* Returns 1 if the layer is again the tar file DIFF_ID, which may be NULL. Otherwise it is packed afresh. */
static int add_layer(struct saver *saver, struct part part, const char *diff_id, struct saved_image *saved)
{
	part.framed = diff_id != NULL;
	part.framed = part.framed && measure(saver->ingest, &part) == 0 && streq(part.ref.digest, diff_id);
	if (!part.framed)
		TRY(measure(saver->ingest, &part));
	vec_push(saver->ingest->arena, &saved->layers, add_part(saver, part));
	return part.framed;
}

static int add_content(struct saver *saver, const struct stored_image *image, struct saved_image *saved)
{
	struct ingest *ingest = saver->ingest;
	size_t count = image->layers.len, same = 0;
	struct image_config config;
	struct bytes text;
	struct doc *root;

	TRY(store_read_config_text(&ingest->store, image, &text));
	TRY(image_config_parse(ingest->arena, text, &config, ingest->err));
	for (size_t at = 0; at < count; at++) {
		int r = add_layer(saver,
				  (struct part){ .layer = image->layers.items[count - 1 - at], image->ids },
				  count == config.diff_ids.len ? config.diff_ids.items[at] : NULL, saved);

		TRY(r);
		same += (size_t)r;
	}
	if (same == config.diff_ids.len)
		return add_document(saver, text, &saved->config);
	TRY(json_parse(ingest->arena, "the image's config", text, &root, ingest->err));
	image_config_set_layers(ingest->arena, root, &saved->layers);
	TRY(add_document(saver, json_format(ingest->arena, root, false), &saved->config));
	if (!ingest->quiet)
		say("the layers of %.12s had to be packed afresh, so the saved image has the id %.12s",
		    image->id, saved->config.digest);
	return 0;
}

static int add_image(struct saver *saver, struct strlist *ids, const char *word)
{
	struct ingest *ingest = saver->ingest;
	struct image_match match;
	size_t at = 0;

	TRY(image_index_find(ingest->arena, &ingest->store.index, word, &match, ingest->err));
	while (at < ids->len && !streq(ids->items[at], match.image->id))
		at++;
	struct saved_image *saved =
		at < ids->len ? &saver->images.items[at] : vec_add(ingest->arena, &saver->images);

	if (match.name && !strchr(match.name, '@') && !strlist_has(&saved->names, match.name))
		vec_push(ingest->arena, &saved->names, match.name);
	if (at < ids->len)
		return 0;
	vec_push(ingest->arena, ids, match.image->id);
	TRY(add_content(saver, match.image, saved));
	if (!saver->layout->has_manifests)
		return 0;
	return add_document(saver, layout_manifest(ingest->arena, saved->config, &saved->layers),
			    &saved->manifest);
}

static int write_to_archive(struct ingest *ingest, struct tar_writer *writer, const struct part *part)
{
	struct new_entry entry = { part->ref.path, .text = part->text,
				   .about = { .st_mode = S_IFREG | 0644, .st_size = (off_t)part->ref.size } };
	__attribute__((cleanup(close_layer))) struct open_layer layer = { 0 };
	auto_worker struct worker reader = { 0 };

	if (part->text)
		return tar_write(writer, &entry, ingest->err);
	TRY(open_layer(ingest, part, &layer));
	auto_fd int from = producer_start(&reader, &layer.producer, ingest->err);

	TRY(from);
	entry.content = (struct blob){ from, .stream = true };
	TRY(tar_write(writer, &entry, ingest->err));
	return worker_finish(&reader, ingest->err);
}

static int write_archive(const struct saver *saver, const char *path)
{
	struct ingest *ingest = saver->ingest;
	auto_output struct output output = OUTPUT_INIT;
	auto_tar_writer struct tar_writer *writer = NULL;

	TRY(output_open(ingest->arena, path, &output, ingest->err));
	TRY(tar_create(output.fd, &writer, ingest->err));
	vec_each(part, &saver->parts)
		TRY(write_to_archive(ingest, writer, part));
	TRY(tar_finish(writer, ingest->err));
	return output_finish(&output, ingest->err);
}

static int write_to_folder(struct ingest *ingest, const char *path, const struct part *part)
{
	__attribute__((cleanup(close_layer))) struct open_layer layer = { 0 };
	auto_output struct output output = OUTPUT_INIT;
	auto_fd int folder = folder_ensure_no_links(path_parent(ingest->arena, path), 0777);

	if (folder < 0)
		return err_set(ingest->err, -folder, "create the folder of %s", path);
	TRY(output_open(ingest->arena, path, &output, ingest->err));
	if (!part->text)
		TRY(open_layer(ingest, part, &layer)
			    ?: producer_pour(&layer.producer, output.fd, ingest->err));
	else if (fd_write_all(output.fd, part->text, part->ref.size) < 0)
		return err_set(ingest->err, errno, "write %s", path);
	return output_finish(&output, ingest->err);
}

static int write_folder(const struct saver *saver, const char *path)
{
	struct arena *arena = saver->ingest->arena;

	if (!path)
		return err_msg(saver->ingest->err, EINVAL, "--format %s needs -o FOLDER",
			       saver->layout->name);
	if (access(path_join(arena, path, "index.json"), F_OK) == 0)
		return err_msg(saver->ingest->err, EEXIST, "%s holds saved images already", path);
	vec_each(part, &saver->parts)
		TRY(write_to_folder(saver->ingest, path_join(arena, path, part->ref.path), part));
	return 0;
}

int verb_save(struct ingest *ingest, const struct helper_job *job)
{
	struct saver saver = { ingest };
	struct strlist ids = { 0 };

	TRY(layout_find(job->format, &saver.layout, ingest->err));
	vec_each(word, &job->names)
		TRY(add_image(&saver, &ids, *word));
	struct pairlist tops = saver.layout->top_files(ingest->arena, &saver.images);

	vec_each(top, &tops)
		vec_push(ingest->arena, &saver.parts, { { top->key, NULL, strlen(top->value) }, top->value });
	return (saver.layout->folder ? write_folder : write_archive)(&saver, job->target);
}
