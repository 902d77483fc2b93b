// Templates, lambdas and a local class, which -O2 inlines many levels deep.
#include <algorithm>
#include <ctime>
#include <map>
#include <vector>

namespace shapes
{
template <typename T> struct Box {
	T width, height;

	T area() const
	{
		return width * height;
	}
};

__attribute__((noinline)) long largest(std::vector<Box<long>> &boxes)
{
	std::sort(boxes.begin(), boxes.end(),
		  [](const Box<long> &a, const Box<long> &b) { return a.area() < b.area(); });
	return boxes.back().area();
}
} // namespace shapes

int main()
{
	struct Tally {
		std::map<long, long> seen;

		__attribute__((noinline)) void add(long value)
		{
			if (++seen[value % 512] > 3)
				seen.erase(value % 512);
		}
	} tally;
	unsigned long state = 1;

	while (std::clock() < CLOCKS_PER_SEC / 5) {
		std::vector<shapes::Box<long>> boxes;

		for (int i = 0; i < 1000; i++) {
			state = state * 6364136223846793005UL + 1;
			boxes.push_back({long(state >> 54), long(state >> 40 & 1023)});
			tally.add(boxes.back().area());
		}
		tally.add(shapes::largest(boxes));
	}
	return 0;
}
