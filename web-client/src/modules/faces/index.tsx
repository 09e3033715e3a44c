// Runs one prompt through each of the five faces, and compares the logs that they leave.

import Faces from "../../generated/services/faces/FaceService.js";
import type { Context } from "../../shell/context.js";
import { Icon } from "../../ui/Icon.js";
import { Link } from "../../ui/router.js";
import { FacesPage } from "./FacesPage.js";
import { Player } from "./player.js";

export default function mount({ remote, slots }: Context) {
  const player = new Player(remote.$mount(Faces).methods);
  slots.page(/^\/faces$/, () => <FacesPage player={player} />);
  slots.fill("links", FacesLink, 10);
}

function FacesLink() {
  return (
    <Link to="/faces" class="side-link">
      <Icon name="faces" />
      Five faces
    </Link>
  );
}
