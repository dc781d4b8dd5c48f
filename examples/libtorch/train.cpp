// A libtorch training loop whose loader is too slow: its two worker threads spend their time in blur().
// Build with -DMARK_BATCHES to give stalltrace the exact batches.
#include <ATen/Parallel.h>
#include <torch/data.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#ifdef MARK_BATCHES
#include <stalltrace.h>
#else
#define stalltrace_wait_begin(name)
#define stalltrace_wait_end(got_batch)
#endif

constexpr size_t PIXELS = 4096;

__attribute__((noinline)) void blur(std::vector<float> &image, int passes)
{
    for (int pass = 0; pass < passes; pass++)
        for (size_t i = 1; i + 1 < image.size(); i++)
            image[i] = (image[i - 1] + image[i] + image[i + 1]) / 3;
}

struct Images : torch::data::Dataset<Images> {
    int passes;

    explicit Images(int passes) : passes(passes)
    {
    }

    torch::data::Example<> get(size_t index) override
    {
        std::vector<float> image(PIXELS, 1.0F + index % 7);
        blur(image, passes);
        return {torch::from_blob(image.data(), {PIXELS}).clone(), torch::full({1}, float(index % 7))};
    }

    torch::optional<size_t> size() const override
    {
        return 160;
    }
};

int main(int argc, char **argv)
{
    at::set_num_threads(1);
    auto images = Images(argc > 1 ? std::atoi(argv[1]) : 200).map(torch::data::transforms::Stack<>());
    auto loader = torch::data::make_data_loader<torch::data::samplers::SequentialSampler>(
        std::move(images), torch::data::DataLoaderOptions().batch_size(8).workers(2));
    auto weights = torch::zeros({PIXELS, 1}, torch::requires_grad());

    for (int epoch = 0; epoch < 2; epoch++) {
        float last_loss = 0;
        stalltrace_wait_begin("images");
        for (auto &batch : *loader) {
            stalltrace_wait_end(true);
            auto loss = (batch.data.mm(weights) - batch.target).square().mean();
            loss.backward();
            weights.data().sub_(weights.grad(), 1e-6);
            weights.grad().zero_();
            last_loss = loss.item<float>();
            stalltrace_wait_begin("images");
        }
        stalltrace_wait_end(false);
        std::printf("epoch %d: loss %.4f\n", epoch, last_loss);
    }
}
