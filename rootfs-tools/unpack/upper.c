/* A container's writable layer, read beside its image's with nothing mounted: commit, export and diff. */
#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs-tools/unpack/ingest.h"
#include "rootfs-tools/unpack/output.h"
#include "rootfs-tools/unpack/pack.h"
#include "spec/doc/json.h"

struct upper {
	struct arena *arena;
	const struct helper_job *job;
	struct stored_image base;
	struct id_space space;
	struct id_pair user;
	struct id_pair kept; /* under --userns=keep-id, the ids that its owners are shifted around; else 0 */
	int store, dir;
	struct layers all, lower;    /* `all` has the writable layer on top */
	struct strlist mount_points; /* without links */
	const struct layer *current; /* the one being exported */
	struct err *err;
};

/* Those of every container, for one whose own were not recorded. */
static const char *const usual_mount_points[] = { "/dev",
						  "/proc",
						  "/sys",
						  "/etc/hosts",
						  "/etc/hostname",
						  "/etc/resolv.conf",
						  "/etc/apt/apt.conf.d/00hedgerow",
						  NULL };

static void upper_close(struct upper *upper)
{
	fd_close(&upper->dir);
}

/* The pin has the layers that the container lies on, even if its image was loaded again with other ids. */
static int find_base(struct ingest *ingest, const char *container, struct stored_image *base)
{
	struct image_match match;
	struct pins pins = { 0 };

	TRY(store_list_pins(&ingest->store, &pins));
	vec_each(pin, &pins) {
		if (!streq(pin->container, container))
			continue;
		TRY(image_index_find(ingest->arena, &ingest->store.index, pin->image, &match, ingest->err));
		*base = *match.image;
		base->layers = pin->layers;
		base->ids = pin->layers.len && strchr(pin->layers.items[0], '.')
				    ? strchr(pin->layers.items[0], '.') + 1
				    : base->ids;
		return 0;
	}
	return err_msg(ingest->err, ENOTSUP, "container %.12s was not made from a stored image", container);
}

static int upper_open(struct ingest *ingest, const struct helper_job *job, struct upper *upper)
{
	struct arena *arena = ingest->arena;
	const char *path = arena_printf(arena, "%s/containers/%s/upper",
					path_parent(arena, ingest->store.path), job->source);

	*upper = (struct upper){ arena, job, .store = ingest->store.dir, .dir = -1, .err = ingest->err };
	TRY(find_base(ingest, job->source, &upper->base));
	if (!id_space_parse(upper->base.ids, &upper->space))
		return err_msg(ingest->err, EINVAL, "the record of container %.12s is damaged", job->source);
	upper->dir = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (upper->dir < 0)
		return err_set(ingest->err, errno, "open %s", path);
	upper->user = id_pair_parse(job->owner);
	if (job->keep_id && upper->space.count)
		upper->kept = (struct id_pair){ geteuid(), getegid() };
	vec_push(arena, &upper->all, { upper->dir, "." });
	vec_each(name, &upper->base.layers)
		vec_push(arena, &upper->all, { upper->store, path_join(arena, STORE_LAYERS, *name) });
	upper->lower = (struct layers){ upper->all.items + 1, upper->all.len - 1 };
	return 0;
}

static int find(const struct upper *upper, struct arena *arena, const struct layers *layers, const char *path,
		struct layer_file *file)
{
	int r = layers_find(arena, layers, path, false, file);

	/* What lies behind a link has another path. */
	if (r == -ELOOP || (r == 0 && !streq(file->path + 1, path))) {
		file->layer = NULL;
		return 0;
	}
	return r < 0 ? err_set(upper->err, -r, "look up /%s in the image", path) : 0;
}

/* As the owner, who can pass through every folder. */
static void resolve_mount_points(struct upper *upper)
{
	struct strlist paths = upper->job->mount_points;
	struct layer_file file;

	strlist_add_all(upper->arena, &paths, usual_mount_points);
	vec_each(path, &paths)
		if (layers_find(upper->arena, &upper->all, *path, true, &file) == 0)
			vec_push(upper->arena, &upper->mount_points, file.path + 1);
}

static bool may_be_for_mount(const struct upper *upper, const char *path, const struct stat *about)
{
	vec_each(point, &upper->mount_points) {
		const char *rest = text_after(*point, path);

		if (rest && (S_ISDIR(about->st_mode) ? !*rest || *rest == '/'
						     : !*rest && S_ISREG(about->st_mode) && !about->st_size))
			return true;
	}
	return false;
}

static uint32_t unshift(uint32_t owner, uint32_t kept)
{
	return !owner ? kept : owner <= kept ? owner - 1 : owner;
}

/* With one id, what the image had keeps its owner there, and what is new is the container's user's. */
static void place_owner(const struct upper *upper, const struct layer_file *below, struct stat *about)
{
	auto_fd int fd = below->layer ? layer_file_open(below) : -1;

	if (id_space_size(&upper->space) > 1) {
		about->st_uid = unshift(about->st_uid, upper->kept.uid);
		about->st_gid = unshift(about->st_gid, upper->kept.gid);
	} else if (below->layer) {
		owner_recall(fd, about);
	} else {
		about->st_uid = upper->user.uid;
		about->st_gid = upper->user.gid;
	}
}

static int choose_change(void *context, const char *path, struct stat *about)
{
	const struct upper *upper = context;
	auto_arena struct arena arena = { 0 };
	bool for_mount = may_be_for_mount(upper, path, about);
	struct layer_file below = { 0 };

	if (for_mount || id_space_size(&upper->space) == 1)
		TRY(find(upper, &arena, &upper->lower, path, &below));
	place_owner(upper, &below, about);
	if (!for_mount || below.layer)
		return PACK_IT;
	/* Overlayfs copies no folder up for a mount point but to make it, so these are the start's own. */
	if (id_space_size(&upper->space) == 1)
		about->st_uid = about->st_gid = 0;
	return S_ISDIR(about->st_mode) ? PACK_IF_NEEDED : PACK_NOTHING;
}

/* A file that has vanished is passed over, which is right only if the container itself deleted it. */
static int check_kept(const struct upper *upper)
{
	if (faccessat(upper->dir, "../" STORE_PIN, F_OK, AT_EACCESS) == 0)
		return 0;
	return errno == ENOENT ? err_msg(upper->err, ENOENT, "the container was removed while it was read")
			       : err_set(upper->err, errno, "look at the container");
}

static int pack_changes(const struct producer *producer, int out, struct err *err)
{
	struct upper upper = *(const struct upper *)producer->context;

	upper.err = err;
	resolve_mount_points(&upper);
	TRY(pack_file(
		(struct packer){ .overlay = true, .choose = choose_change, .context = &upper, .err = err },
		out, upper.dir, ".", ""));
	return check_kept(&upper);
}

static struct producer producer_for(const struct upper *upper,
				    int (*write)(const struct producer *, int, struct err *))
{
	return (struct producer){ write, upper, &upper->space, { upper->dir, upper->store }, 2 };
}

static int stack_base(struct ingest *ingest, const struct upper *upper, struct stack *stack,
		      struct doc **config)
{
	struct image_config parsed;
	struct bytes text;
	const char *name;

	TRY(store_read_config_text(&ingest->store, &upper->base, &text));
	TRY(image_config_parse(ingest->arena, text, &parsed, ingest->err));
	vec_each(id, &parsed.diff_ids)
		TRY(ingest_name_layer(ingest, stack, *id, &name));
	for (size_t at = upper->base.layers.len; at--;)
		if (ingest_reuse(ingest, stack, upper->base.layers.items[at]) <= 0)
			return err_msg(ingest->err, ENOENT, "the store lacks the layer %s",
				       upper->base.layers.items[at]);
	return json_parse(ingest->arena, "the image's config", text, config, ingest->err);
}

int verb_commit(struct ingest *ingest, const struct helper_job *job)
{
	__attribute__((cleanup(upper_close))) struct upper upper;
	struct stack stack = { 0 };
	struct doc *config;

	TRY(upper_open(ingest, job, &upper));
	ingest->space = upper.space;
	TRY(stack_base(ingest, &upper, &stack, &config));
	TRY(ingest_configure(ingest, job, config));
	TRY(ingest_new_image(ingest, job, producer_for(&upper, pack_changes), &stack, config));
	puts(ingest->images.items[0].stored.id);
	return 0;
}

/* Each path is packed from the layer that shows it, which is never below the one that shows its folder. */
static int choose_visible(void *context, const char *path, struct stat *about)
{
	const struct upper *upper = context;
	auto_arena struct arena arena = { 0 };
	struct layer_file shown;

	if (upper->current == upper->all.items)
		return choose_change(context, path, about);
	TRY(find(upper, &arena, &upper->all, path, &shown));
	if (shown.layer == upper->current)
		return PACK_IT;
	return shown.layer && S_ISDIR(shown.about.st_mode) && S_ISDIR(about->st_mode) ? PACK_CONTENT
										      : PACK_NOTHING;
}

static int pack_everything(const struct producer *producer, int out, struct err *err)
{
	struct upper upper = *(const struct upper *)producer->context;
	auto_tar_writer struct tar_writer *writer = NULL;

	upper.err = err;
	resolve_mount_points(&upper);
	TRY(tar_create(out, &writer, err));
	vec_each(layer, &upper.all) {
		upper.current = layer;
		TRY(pack_tree(
			&(struct packer){ writer, .choose = choose_visible, .context = &upper, .err = err },
			layer->dir, layer->path, ""));
	}
	return check_kept(&upper) ?: tar_finish(writer, err);
}

int verb_export(struct ingest *ingest, const struct helper_job *job)
{
	__attribute__((cleanup(upper_close))) struct upper upper;
	auto_output struct output output = OUTPUT_INIT;

	TRY(upper_open(ingest, job, &upper));
	struct producer producer = producer_for(&upper, pack_everything);

	TRY(output_open(ingest->arena, job->target, &output, ingest->err));
	TRY(producer_pour(&producer, output.fd, ingest->err));
	return output_finish(&output, ingest->err);
}

struct lister {
	struct upper upper; /* first, for choose_change */
	FILE *out;
};

/* What an opaque folder hides is deleted. */
static int list_hidden(const struct lister *lister, struct arena *arena, const char *folder)
{
	const struct upper *upper = &lister->upper;
	struct layer_file now, then;
	int r;

	vec_each(layer, &upper->lower) {
		auto_fd int fd = open_no_links(layer->dir, path_join(arena, layer->path, folder), O_PATH, 0);

		dir_each(entry, fd, ".", 0, r) {
			const char *path = path_join(arena, folder, entry.name);

			TRY(find(upper, arena, &upper->all, path, &now));
			TRY(find(upper, arena, &upper->lower, path, &then));
			if (!now.layer && then.layer == layer)
				fprintf(lister->out, "D/%s%c", path, 0);
		}
	}
	return 0;
}

static int list_change(void *context, const struct new_entry *entry)
{
	const struct lister *lister = context;
	auto_arena struct arena arena = { 0 };
	const char *path = arena_printf(&arena, "/%s", entry->path), *folder = path_parent(&arena, path);
	const char *deleted = text_after(strrchr(path, '/'), "/.wh.");
	struct layer_file below;

	if (deleted && streq(deleted, ".wh..opq"))
		return list_hidden(lister, &arena, folder + 1);
	TRY(find(&lister->upper, &arena, &lister->upper.lower, entry->path, &below));
	fprintf(lister->out, "%c%s%c",
		deleted	      ? 'D'
		: below.layer ? 'C'
			      : 'A',
		deleted ? path_join(&arena, folder, deleted) : path, 0);
	return 0;
}

static int list_changes(const struct producer *producer, int out, struct err *err)
{
	struct lister lister = { *(const struct upper *)producer->context, fdopen(out, "w") };

	if (!lister.out)
		return err_set(err, errno, "list the changes");
	lister.upper.err = err;
	resolve_mount_points(&lister.upper);
	TRY(pack_tree(&(struct packer){ .overlay = true,
					.choose = choose_change,
					.emit = list_change,
					.context = &lister,
					.err = err },
		      lister.upper.dir, ".", ""));
	return fflush(lister.out) == 0 ? check_kept(&lister.upper) : err_set(err, errno, "list the changes");
}

/* Writes A, C or D, the path and a NUL for each change. */
int verb_diff(struct ingest *ingest, const struct helper_job *job)
{
	__attribute__((cleanup(upper_close))) struct upper upper;

	TRY(upper_open(ingest, job, &upper));
	struct producer producer = producer_for(&upper, list_changes);

	return producer_pour(&producer, STDOUT_FILENO, ingest->err);
}
