/* Prints the ASCII form of the UTF-8 name in its argument; or the reason why not, and exits 1. */
#include <idn2.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	char *ascii = NULL;

	if (argc != 2)
		return 2;

	int result = idn2_to_ascii_8z(argv[1], &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);

	fputs(result == IDN2_OK ? ascii : idn2_strerror(result), stdout);
	idn2_free(ascii);
	return result != IDN2_OK;
}
