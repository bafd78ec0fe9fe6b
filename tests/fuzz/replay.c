/* Stands in for libFuzzer: gives a target each named file, or each file of a named folder. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static unsigned replayed;

static int replay(const char *path, const struct stat *about, int type, struct FTW *place)
{
	(void)place;
	if (type != FTW_F)
		return type == FTW_D ? 0 : -1;
	FILE *file = fopen(path, "rbe");

	if (!file)
		return -1;
	/* Exactly the input's size, so that ASan sees a read one byte past it. */
	size_t size = (size_t)about->st_size;
	uint8_t *data = malloc(size ? size : 1);
	int r = data && fread(data, 1, size, file) == size ? 0 : -1;

	fclose(file);
	fprintf(stderr, "%s\n", path);
	if (r == 0)
		LLVMFuzzerTestOneInput(data, size);
	free(data);
	replayed++;
	return r;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (nftw(argv[i], replay, 8, 0) != 0) {
			perror(argv[i]);
			return 1;
		}
	}
	printf("%u inputs replayed\n", replayed);
	return replayed == 0;
}
