/* A socket filter with a long name and a subprogram, for clang -target bpf. See bpf_runner.c. */

static __attribute__((noinline)) int the_subprogram_of_the_filter(int value)
{
	volatile int sum = value;

	for (int i = 0; i < 200; i++)
		sum += i * 3; /* the subprogram's loop */
	return sum;
}

int a_socket_filter_whose_name_has_40_bytes_(void *packet);

__attribute__((section("socket"))) int a_socket_filter_whose_name_has_40_bytes_(void *packet)
{
	volatile int sum = 0;

	(void)packet;
	for (int i = 0; i < 200; i++)
		sum += i; /* the program's loop */
	return the_subprogram_of_the_filter(sum) & 1;
}

__attribute__((section("license"))) char the_license[] = "GPL";
