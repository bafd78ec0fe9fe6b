/* Unpacks the input twice, the second time on top of the first. Nothing may appear beside the two layers.
 * It is also read as a frame. */
/* links: unpack_dep */
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "rootfs-tools/unpack/internal.h"

static void unpack(int dir, const char *name, struct blob blob, const struct layers *lower)
{
	auto_fd int root = mkdirat(dir, name, 0700) < 0 ? -1 : openat(dir, name, O_RDONLY | O_CLOEXEC);
	auto_tar struct tar *tar = NULL;
	auto_fd int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	auto_file FILE *as_frame = fdopen(dup(blob.fd), "r");
	struct ledger ledger;
	struct err err;

	if (root < 0 || !as_frame || ledger_open(&ledger, root, dup(nowhere), &err) < 0)
		abort();
	if (tar_open(blob, false, &ledger, &tar, &err) == 0 &&
	    extract_layer(tar, root, lower, (struct extract_options){ .owners = 1, .ledger = &ledger },
			  &err) == 0)
		tar_drain(tar, &err);
	ledger_finish(&ledger, &err);
	rewind(as_frame);
	frame_replay(as_frame, root, nowhere, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char path[] = "/dev/shm/hedgerow-fuzz.XXXXXX";
	auto_fd int input = memfd_create("input", MFD_CLOEXEC);
	auto_fd int dir = mkdtemp(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct blob blob = { input, .size = size };
	struct err err;

	if (dir < 0 || fd_write_all(input, data, size) < 0)
		abort();
	unpack(dir, "lower", blob, &(struct layers){ 0 });
	unpack(dir, "upper", blob, &(struct layers){ &(struct layer){ dir, "lower" }, 1 });
	if (tree_remove(dir, "lower", &err) < 0 || tree_remove(dir, "upper", &err) < 0 || rmdir(path) < 0)
		abort();
	return 0;
}
