// `emit scope 1 BURSTS ZONES PAUSE_MS` with Tracy.
//
// With no viewer, Tracy's queue would grow for ever, and a zone would pay for fresh pages. So the
// queue is emptied between bursts, as the thread that feeds a viewer would do, and counted.
#include <cstdio>
#include <vector>

#include <tracy/Tracy.hpp>

#include "timing.h"

static size_t drain()
{
	size_t total = 0;

	while (size_t count = tracy::GetToken()->dequeue_bulk([](auto...) {}, [](auto...) {}))
		total += count;
	return total;
}

int main(int argc, char **argv)
{
	if (argc != 6)
		return 2;

	std::vector<double> costs(strtoul(argv[3], nullptr, 10));
	size_t zones = strtoul(argv[4], nullptr, 10);

	drain();
	for (double &cost : costs) {
		double start = now_ns();

		for (size_t i = 0; i < zones; i++) {
			ZoneScoped;
			__asm__ volatile("" ::: "memory");
		}
		cost = (now_ns() - start) / static_cast<double>(zones);
		if (drain() != 2 * zones) {
			fputs("Tracy's queue does not hold every zone\n", stderr);
			return 1;
		}
		pause_ms(strtoul(argv[5], nullptr, 10));
	}
	printf("%.3f\n", median(costs.data(), costs.size()));
}
