#include "base/histogram.h"

#include "base/vector.h"

#define KEPT_BITS 7

static uint64_t bucket_width(uint64_t value)
{
	return value >> KEPT_BITS ? 1ULL << (64 - __builtin_clzll(value) - KEPT_BITS) : 1;
}

static void add_totals(struct histogram *sum, const struct histogram *part)
{
	sum->least = sum->count ? min_u64(sum->least, part->least) : part->least;
	sum->most = max_u64(sum->most, part->most);
	sum->count += part->count;
	sum->sum += part->sum;
}

static void add_to_bucket(struct histogram *histogram, uint64_t bucket, uint64_t count)
{
	map_put_number(&histogram->buckets, bucket,
		       map_get_number(&histogram->buckets, bucket) + count);
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
	add_totals(histogram, &(struct histogram){1, value, value, value, {0}});
	add_to_bucket(histogram, value & -bucket_width(value), 1);
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	if (part->count)
		add_totals(sum, part);
	map_for_each(slot, &part->buckets)
		add_to_bucket(sum, slot->key, slot->value);
}

static int compare_buckets(const void *left, const void *right)
{
	const struct map_slot *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, below = 0, middle = 0;
	VECTOR(struct map_slot) buckets = {0};

	if (rank >= histogram->count)
		return histogram->most;
	map_for_each(slot, &histogram->buckets)
		vector_push(&buckets, *slot);
	vector_sort(&buckets, compare_buckets);
	for (size_t i = 0; i < buckets.count && below < rank; i++) {
		below += buckets.items[i].value;
		middle = buckets.items[i].key + bucket_width(buckets.items[i].key) / 2;
	}
	vector_free(&buckets);
	return min_u64(max_u64(middle, histogram->least), histogram->most);
}

void histogram_free(struct histogram *histogram)
{
	map_free(&histogram->buckets);
}
