/* Serves a client of the control socket, which the broker has admitted. */
#pragma once

void control_adopt(int client);
