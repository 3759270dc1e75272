/* Listens for a telephone's keys until it hears #. Each run takes 10 ms of new sound, while the next 10 ms arrive.
 * There is no feature code, window or cache call here: the model has the first, and the generated code the others. */
#include "board.h"
#include "net.h"

static char best_key(const float *scores)
{
    static const char keys[NET_OUTPUT_0_SIZE + 1] = "123456789*0# ";
    int best = 0;
    for (int i = 1; i < NET_OUTPUT_0_SIZE; i++) {
        best = scores[i] > scores[best] ? i : best;
    }
    return keys[best];
}

static int listen(void)
{
    int status = ARENAC_OK;
    for (char key = ' '; key != '#' && status == ARENAC_OK;) {
        while (!net_input_ready(0) && net_capture_status() == ARENAC_OK) {
            board_sleep();
        }
        status = net_capture_status() == ARENAC_OK ? net_run() : net_capture_status();
        const char heard = status == ARENAC_OK ? best_key(net_output(0)) : ' ';
        if (heard != key && heard != ' ') {
            board_show_key(heard);
        }
        key = heard;
    }
    return status;
}

int main(void)
{
    board_init();
    int status = net_init();
    if (status == ARENAC_OK && (status = net_capture_start()) == ARENAC_OK) {
        board_run_microphone(true);
        status = listen();
        board_run_microphone(false);
        net_capture_stop();
    }
    board_report(status, net_capture_overruns());
    return status != ARENAC_OK;
}
