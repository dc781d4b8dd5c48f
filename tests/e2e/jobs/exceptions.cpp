// C++ exceptions stay with the program's own unwinder, and cancellation runs destructors through a wrapped call.
#include <cstdio>
#include <dlfcn.h>
#include <pthread.h>
#include <stdexcept>
#include <thread>
#include <unistd.h>

struct Noisy {
    ~Noisy()
    {
        std::puts("destroyed");
    }
};

static void *block(void *)
{
    Noisy noisy;
    sleep(1000);
    return nullptr;
}

int main()
{
    int caught = 0;
    std::thread([&] {
        for (int i = 0; i < 20000; i++)
            try {
                throw std::runtime_error("thrown");
            } catch (const std::exception &) {
                caught++;
            }
    }).join();
    pthread_t thread;
    pthread_create(&thread, nullptr, block, nullptr);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    Dl_info unwinder;
    dladdr(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), &unwinder);
    std::printf("%d caught by %s\n", caught, unwinder.dli_fname);
}
