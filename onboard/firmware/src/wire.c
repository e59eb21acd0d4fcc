/* Results go first, as records of the image header's size, which Bitcraze's viewer passes over. */
#include "wire.h"

#define RECORD_BYTES 11
#define FORMAT 1

enum { RECORD_IMAGE = 0xBC, RECORD_STAMP = 0xC1, RECORD_VERDICT = 0xC2, RECORD_BOX = 0xC3 };
enum { FLAG_CRACK = 1, FLAG_IMAGE_FOLLOWS = 2 };

#define LE16(value) (uint8_t)(value), (uint8_t)((value) >> 8)
#define LE32(value) LE16(value), LE16((value) >> 16)
#define SEND_RECORD(...) \
    platform_send(NODE_HOST, CHANNEL_APP, (uint8_t[RECORD_BYTES]){__VA_ARGS__}, RECORD_BYTES)

bool wire_send_packet(const struct frame *frame, bool with_image, uint32_t index)
{
    static uint32_t age_ms; /* at the frame's first packet, by whose arrival the client dates it */
    const struct capture *capture = &frame->capture;
    const struct findings *findings = &frame->findings;
    uint32_t header_index = 2 + findings->box_count, image_bytes = model.frame_rows * model.frame_columns;

    if (index == 0) {
        platform_drain();
        age_ms = platform_time_ms() - capture->time_ms;
        SEND_RECORD(RECORD_STAMP, FORMAT, LE32(capture->number), LE32(capture->time_ms), findings->box_count);
    } else if (index == 1) {
        uint8_t flags = (findings->box_count ? FLAG_CRACK : 0) | (with_image ? FLAG_IMAGE_FOLLOWS : 0);
        SEND_RECORD(RECORD_VERDICT, flags | capture->gain << 4, LE16(findings->score), LE32(frame->cycles),
                    LE16(age_ms > 0xFFFF ? 0xFFFF : age_ms), (capture->exposure_us + 50) / 100);
    } else if (index < header_index) {
        const struct box *box = &findings->boxes[index - 2];
        SEND_RECORD(RECORD_BOX, LE16(box->x0), LE16(box->y0), LE16(box->x1), LE16(box->y1), LE16(box->score));
    } else if (index == header_index) {
        SEND_RECORD(RECORD_IMAGE, LE16(model.frame_columns), LE16(model.frame_rows), 1, 0, LE32(image_bytes));
    } else {
        uint32_t sent = (index - header_index - 1) * PACKET_MAX_BYTES;
        platform_send(NODE_HOST, CHANNEL_APP, frame->pixels + sent,
                      lesser(image_bytes - sent, PACKET_MAX_BYTES));
        return sent + PACKET_MAX_BYTES < image_bytes;
    }
    return with_image || index + 1 < header_index;
}
