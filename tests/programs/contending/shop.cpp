// Contention on the locks of the C++ library, whose truth is known.
#include <array>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "duel.h"

namespace shop
{
struct Empty {
};

struct Counted {
	long count;
	std::recursive_mutex counting;
};

struct Shelf : Empty, Counted {
	std::mutex lock;
	std::shared_mutex index;
};

struct Store {
	static std::timed_mutex opening;
	std::array<Shelf, 4> shelves;

	void sell(int shelf);
	void restock(int shelf);
};

std::timed_mutex Store::opening;
Store store;

APART void Store::sell(int shelf)
{
	std::unique_lock<std::mutex> guard(shelves[shelf].lock, std::defer_lock);

	TIMED(guard.lock()); // line: sell
}

APART void Store::restock(int shelf)
{
	std::lock_guard<std::mutex> guard(shelves[shelf].lock);

	keep_waiting(100);
	STAY();
}

template <typename T> struct Box {
	std::mutex lock;
	T value;

	APART void put(T next)
	{
		std::scoped_lock guard(lock); // line: put
		value = next;
	}
};
} // namespace shop

int main()
{
	using shop::store;

	for (int i = 0; i < 10; i++) {
		std::thread customer([] {
			store.sell(2);
			STAY();
		});

		store.restock(2);
		customer.join();
	}

	std::shared_lock reading(store.shelves[1].index);
	std::lock_guard counting(store.shelves[3].counting);
	std::lock_guard opening(shop::Store::opening);
	auto one = std::make_unique<shop::Box<int>>(), two = std::make_unique<shop::Box<int>>();

	one->put(1);
	two->put(2);
	fprintf(stderr, "waited %llu\n", (unsigned long long)waited_ns);
}
