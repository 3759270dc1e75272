/* Classifies each camera frame while the next one arrives, and sends the scores over a UART.
 * There is no conversion, scaling or cache call here: net_run() and the slot functions have them all. */
#include "board.h"
#include "net.h"

static int classify_frames(int count)
{
    int status = ARENAC_OK;
    for (int frame = 0; frame < count && status == ARENAC_OK; frame++) {
        while (!net_input_ready(0) && net_capture_status() == ARENAC_OK) {
            board_sleep();
        }
        status = net_capture_status() == ARENAC_OK ? net_run() : net_capture_status();
        if (status == ARENAC_OK && frame > 0) {
            status = net_output_release(0); /* the last scores have left during this run */
        }
        if (status == ARENAC_OK) {
            (void)net_output_acquire(0, ARENAC_DMA);
            status = net_output_send(0);
        }
    }
    return status == ARENAC_OK ? net_output_release(0) : status;
}

int main(void)
{
    board_init();
    int status = net_init();
    if (status == ARENAC_OK && (status = net_capture_start()) == ARENAC_OK) {
        board_run_camera(true);
        status = classify_frames(4);
        board_run_camera(false);
        net_capture_stop();
    }
    board_report(status, net_capture_overruns());
    return status != ARENAC_OK;
}
