// Reads a vector on one queue while an algorithm on another writes it, through Boost.Compute.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/iota.hpp>
#include <boost/compute/container/vector.hpp>

namespace compute = boost::compute;

int main()
{
    compute::device device = compute::system::default_device();
    compute::context context(device);
    compute::command_queue first(context, device), second(context, device);
    compute::vector<int> numbers(4, context);
    int copy[4];
    compute::iota(numbers.begin(), numbers.end(), 0, first);     /* the write */
    compute::copy(numbers.begin(), numbers.end(), copy, second); /* the fault */
    first.finish();
}
