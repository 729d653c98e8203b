/* Functions and USDT probes to attach to. It knows nothing of Traza. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/sdt.h>

#define PROBED __attribute__((noipa))
#define SEMAPHORE(name) \
	__attribute__((section(".probes"))) volatile unsigned short shop_##name##_semaphore

SEMAPHORE(guarded);
SEMAPHORE(mixed);
SEMAPHORE(twice);
SEMAPHORE(reach);

struct pair {
	long first, second;
};

struct large {
	long items[4];
};

int stock = -77;

PROBED int order(const char *item, short count, unsigned long price, void *where)
{
	return -(int)(strlen(item) + (size_t)count + price + !where);
}

extern __typeof__(order) __order_alias __attribute__((alias("order"), noipa));

PROBED const char *many(int a, double rate, int b, int c, int d, int e, int f, int g, char *h)
{
	return rate + a + b + c + d + e + f + g > 0 ? h : NULL;
}

PROBED struct large build(int seed, struct pair pair, int after)
{
	return (struct large){ { seed, pair.first, after } };
}

/* The constraints pin each operand's form, which is otherwise up to the compiler. */
PROBED static void fire(const char *text, long index)
{
	static const long table[] = { 5, 6, 7 };
	double ratio = 2.5;

	/* clang-format off */
	__asm__ volatile(STAP_PROBE_ASM(shop, mixed, -1@%0 2@%1 -4@$-9 8@%2 -4@stock(%%rip) 8f@%3)
			 :
			 : "r"((int8_t)-3), "r"((uint16_t)65535), "r"(text), "m"(ratio));
	__asm__ volatile(STAP_PROBE_ASM(shop, reach, 8f@%0 -8@(%1,%2,8) -8@%2)
			 :
			 : "x"(ratio), "r"(table), "r"(index));
	/* clang-format on */
	STAP_PROBE1(shop, twice, 1);
	STAP_PROBE1(shop, twice, (int)index + 1);
	STAP_PROBE2(shop, twice, index + 2, index);
}

static void work(void)
{
	char buffer[] = "on the stack", *volatile text = buffer;

	for (int i = 0; i < 100; i++) {
		if (shop_guarded_semaphore)
			STAP_PROBE1(shop, guarded, i);
	}
	order("tea", -2, 10, buffer);
	many(1, 0.5, 2, 3, 4, 5, 6, 7, buffer);
	build(11, (struct pair){ 1, 2 }, 12);
	fire(text, 1);
	printf("%d %zu\n", shop_guarded_semaphore, strlen(text));
	fflush(stdout);
}

/* Works once; or, given an argument, once for each line that it reads. */
int main(int argc, char **argv)
{
	(void)argv;
	if (argc == 1)
		work();
	while (argc > 1 && getchar() == '\n')
		work();
	return 0;
}
